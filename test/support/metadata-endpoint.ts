import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/** A receiver for the HTTP outlet. It gives each of `answers` once (a status, `hang` or `reset`), and then 204. */
export async function startEndpoint(answers = []) {
  const requests = [];
  const accepted = [];
  async function handle(request, response) {
    const entries = await json(request);
    const answer = answers.shift() ?? 204;
    requests.push({ method: request.method, path: request.url, contentType: request.headers['content-type'], answer });
    if (answer === 204) accepted.push(...entries);
    if (answer === 'reset') response.destroy();
    else if (answer !== 'hang') response.writeHead(answer, { location: '/elsewhere', 'retry-after': '1' }).end();
  }
  const server = createServer((request, response) => void handle(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/entries`,
    requests,
    accepted,
    close: () => server.close().closeAllConnections(),
  };
}
