/** A place between two records of one DataID's log. With the spool's id and the DataID, it names that place for good. */
export interface Position {
  /** The number of records before it. */
  readonly sequence: number;
  /** The number of samples before it, so that a backlog or a gap is counted by subtraction. */
  readonly samples: number;
  /** Where the next record is on disk, if known. Without it a reader searches. */
  readonly bookmark?: Bookmark;
}

export interface Bookmark {
  readonly segment: string;
  readonly offset: number;
}

export const LOG_START: Position = { sequence: 0, samples: 0 };
