/** The `tars` section of a collector's config. */
import { z } from 'zod';

export const tarsSchema = z.strictObject({});
