import type { Server, Socket } from 'node:net';

/** What an idle connection takes on the dearest port, gRPC's. */
const CONNECTION_BYTES = 21 * 1024;
/** The rest of the descriptors are for the spool, the database and the backends. */
const SHARE_OF_FILES = 0.75;
const SHARE_OF_MEMORY = 0.5;

/** How many connections this process can hold, by its limits on open files and on memory. */
export function affordableConnections(memoryBytes: number): number {
  // Without this the report looks up the name of every socket's peer.
  Object.assign(process.report, { excludeNetwork: true });
  const { userLimits } = process.report.getReport() as { userLimits?: { open_files: { soft: number | string } } };
  const files = Number(userLimits?.open_files.soft) || Infinity;
  return Math.floor(Math.min(SHARE_OF_FILES * files, (SHARE_OF_MEMORY * memoryBytes) / CONNECTION_BYTES));
}

/**
 * Past `max` connections to all of `servers`, a new one takes the place of one that has been silent. To refuse it
 * instead would let idle connections shut out every sender, and the probes.
 */
export function limitConnections(servers: readonly Server[], max: number): void {
  /** In the order in which they are looked at, each with the bytes that it had sent by the last look. */
  const bytesSeen = new Map<Socket, number>();

  const closeQuietest = (): void => {
    // One that has spoken since goes to the back, where this loop may meet it again.
    for (const [socket, bytes] of bytesSeen) {
      bytesSeen.delete(socket);
      if (socket.bytesRead === bytes) return void socket.destroy();
      bytesSeen.set(socket, socket.bytesRead);
    }
  };
  const onConnection = (socket: Socket): void => {
    if (bytesSeen.size >= max) closeQuietest();
    bytesSeen.set(socket, 0);
    socket.on('close', () => bytesSeen.delete(socket));
  };
  for (const server of servers) server.on('connection', onConnection);
}
