/** The other end of a connection. */
export class Peer {
  readonly address: string;
  /** The token that it last wrote with. Most lie inside a call's entries, so the next call's cannot be known unread. */
  token = '';

  constructor(address: string) {
    this.address = address;
  }

  /** Whose turns and whose part of the in-flight budget its frames take. */
  get owner(): string {
    return this.token || this.address;
  }
}
