import { EncoderV1 } from './encoder-v1.ts';
import { EncoderV2 } from './encoder-v2.ts';
import type { Encoder } from './encoder.ts';

/** All lanes share these, since each encodes without awaiting. */
export const ENCODERS = { 1: new EncoderV1(), 2: new EncoderV2() };

export interface WriteRequest {
  /** The one that wrote the body. */
  encoder: Encoder;
  body: Buffer;
  samples: number;
  /** As for a `Parcel`. */
  isExemplars: boolean;
}
