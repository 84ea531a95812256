import { render } from 'preact';
import { App } from './app.tsx';
import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/entries.css';
import './styles/detail.css';
import './styles/rollups.css';

render(<App />, document.body.appendChild(document.createElement('div')));
