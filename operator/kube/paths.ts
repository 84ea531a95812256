import { API_VERSION, type ResourceKind } from '../../contract/policy-kind.ts';

export function corePath(namespace: string, plural: string, name?: string): string {
  return `/api/v1/namespaces/${namespace}/${plural}${name === undefined ? '' : `/${name}`}`;
}

/** With no namespace, the path of all of them. */
export function resourcePath({ plural }: ResourceKind, namespace?: string): string {
  return `/apis/${API_VERSION}${namespace === undefined ? '' : `/namespaces/${namespace}`}/${plural}`;
}

export const MANAGED_BY = { 'app.kubernetes.io/managed-by': 'metricmeta-operator' };
