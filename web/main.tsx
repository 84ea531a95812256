import { render } from 'preact';
import { App } from './app.tsx';
import './styles/base.css';
import './styles/entries.css';
import './styles/detail.css';

render(<App />, document.body.appendChild(document.createElement('div')));
