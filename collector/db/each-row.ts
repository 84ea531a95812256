/** As a SQLite statement's only parameter, this has it run once for each row, with that row's `columns`. */
export class EachRow {
  readonly columns: readonly string[];
  readonly rows: readonly object[];

  constructor(columns: readonly string[], rows: readonly object[]) {
    this.columns = columns;
    this.rows = rows;
  }
}
