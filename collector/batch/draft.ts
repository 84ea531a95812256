import { ByteWriter } from '../wire/byte-writer.ts';
import { FAMILY_COLUMNS, POINT_COLUMNS, SET_COLUMNS } from './batch.ts';
import { FloatColumn, IdColumn, IdTable, type ColumnGroup } from './columns.ts';

function placesOf<Name extends string>(names: readonly Name[]): Readonly<Record<Name, number>> {
  return Object.fromEntries(names.map((name, place) => [name, place])) as Record<Name, number>;
}

// Each column's place in its table.
export const InSets = placesOf(SET_COLUMNS);
export const InFamilies = placesOf(FAMILY_COLUMNS);
export const InPoints = placesOf(POINT_COLUMNS);

/** A Batch while it is being built. The columns are declared in their stored order. */
export class Draft {
  readonly pointTimeMs = new FloatColumn();
  readonly pointStartMs = new FloatColumn();
  readonly values = new FloatColumn();
  readonly rowBound = new FloatColumn();
  readonly exemplarValue = new FloatColumn();
  readonly exemplarTimeMs = new FloatColumn();
  readonly textStart = new IdColumn();
  readonly setStart = new IdColumn();
  readonly setLabels = new IdColumn();
  readonly sets = new IdTable(SET_COLUMNS.length);
  readonly families = new IdTable(FAMILY_COLUMNS.length);
  readonly shapeStart = new IdColumn();
  readonly rowPart = new IdColumn();
  readonly rowLabel = new IdColumn();
  readonly points = new IdTable(POINT_COLUMNS.length);
  readonly exemplarSample = new IdColumn();
  readonly exemplarSet = new IdColumn();

  /** All of the above. */
  readonly columns = Object.values(this) as readonly ColumnGroup[];
  readonly text = new ByteWriter();
}
