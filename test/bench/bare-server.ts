/** The least that Node can do with a push: read its body, unpack it, and answer. `node bare-server.ts PORT` */
import { createServer } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { uncompressSync } from 'snappy';

const UNPACKERS = { gzip: gunzipSync, snappy: uncompressSync };

createServer((request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    UNPACKERS[request.headers['content-encoding']]?.(Buffer.concat(chunks));
    response.writeHead(204).end();
  });
}).listen(Number(process.argv[2]), '127.0.0.1', () => console.log('ready'));
