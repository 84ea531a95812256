import type { Bound } from '../../../db/operations.ts';
import { shrinkSome } from '../../../db/shrink.ts';
import { findAlerts, summarize } from './alerts.ts';
import { claimNotices, finishClaim } from './notices.ts';
import { closeRound, openRound } from './rounds.ts';
import { addSilence, endSilence, listSilences } from './silences.ts';
import { busyTenants, forgetBefore, purgeTenant, releaseTenants } from './tenants.ts';

export const OPERATIONS = {
  busyTenants,
  openRound,
  closeRound,
  claimNotices,
  finishClaim,
  releaseTenants,
  forgetBefore,
  shrinkSome,
  purgeTenant,
  summarize,
  findAlerts,
  listSilences,
  addSilence,
  endSilence,
};

/** All that the main thread can ask of the store. */
export type Operations = Bound<typeof OPERATIONS>;
