/** A collector only warns of an alarm's unknown destination, since one team's typo must not hold up every config. */
import type { KeyPath, Problem } from '../collector/config/error.ts';
import { problemAt, type Layer } from '../collector/config/layer.ts';
import { locate, mergeLayers } from '../collector/config/merge.ts';
import { destinationFor } from '../contract/alarm.ts';
import type { Config } from '../contract/config.ts';
import { ruleSpecOf, type Manifest } from './check-manifests.ts';

export function unknownDestinations(config: Config, layers: Layer[], resources: Manifest[]): Problem[] {
  function problemsOf(
    dataid: number,
    alarms: { destinations?: string[] }[],
    place: (path: KeyPath, message: string) => Problem,
  ): Problem[] {
    const message = `alarms.destinations has none of this name that DataID ${dataid} may use`;
    return alarms.flatMap(({ destinations = [] }, alarm) =>
      destinations.flatMap((name, index) =>
        destinationFor(config.alarms.destinations, dataid, name)
          ? []
          : place(['alarms', alarm, 'destinations', index], message),
      ),
    );
  }

  const merged = mergeLayers(layers);
  const inConfig = config.rollups.flatMap(({ dataid, alarms }, rule) =>
    problemsOf(dataid, alarms, (path, message) => locate(layers, merged, ['rollups', rule, ...path], message)),
  );
  const inManifests = resources.flatMap((resource) => {
    const spec = ruleSpecOf(resource);
    if (spec?.alarms === undefined) return [];
    return problemsOf(spec.dataID, spec.alarms, (path, message) => problemAt(resource, ['spec', ...path], message));
  });
  return [...inConfig, ...inManifests];
}
