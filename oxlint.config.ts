import { defineConfig } from 'oxlint';

/** The collector's layers, highest first. A folder imports only from rows below its own. */
const COLLECTOR_LAYERS = [
  ['receivers', 'api', 'servers'],
  ['ingest', 'forward', 'stream', 'catalog', 'outlets'],
  ['spool', 'db', 'tenants', 'outbound'],
  ['batch', 'config'],
  ['metadata', 'wire'],
];

function forbid(folder: string, group: string[], message: string) {
  return {
    files: [`${folder}/**`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ group, message }] }] },
  };
}

/** Patterns for relative imports that climb out into one of the named folders. */
function outInto(...folders: string[]) {
  return folders.flatMap((folder) => ['..', '../..', '../../..'].map((up) => `${up}/${folder}/**`));
}

const layerRules = COLLECTOR_LAYERS.flatMap((layer, row) =>
  layer.map((folder) => {
    const notBelow = COLLECTOR_LAYERS.slice(0, row + 1).flat();
    const folders = outInto('operator', 'cli', 'web', ...notBelow.filter((other) => other !== folder));
    return forbid(
      `collector/${folder}`,
      [...folders, '**/main.ts', '**/services.ts', '**/ports.ts'],
      'A layer imports only from layers below it.',
    );
  }),
);

export default defineConfig({
  plugins: ['typescript', 'import', 'oxc', 'promise'],
  categories: { correctness: 'error' },
  ignorePatterns: ['dist'],
  rules: {
    eqeqeq: 'error',
    'no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    'prefer-const': 'error',
    'no-nested-ternary': 'error',
    'import/no-cycle': 'error',
    'typescript/no-explicit-any': 'error',
    'typescript/no-misused-promises': 'error',
  },
  overrides: [
    {
      files: ['cli/**', 'collector/**', 'contract/**', 'operator/**', 'web/**'],
      rules: { 'typescript/explicit-function-return-type': ['error', { allowExpressions: true }] },
    },
    {
      // These judge by types, which tests leave to inference.
      files: ['test/**'],
      rules: {
        'typescript/no-base-to-string': 'off',
        'typescript/restrict-template-expressions': 'off',
        'typescript/unbound-method': 'off',
      },
    },
    forbid('contract', outInto('collector', 'operator', 'cli', 'web'), 'The contract depends on neither program.'),
    forbid('operator', outInto('collector', 'cli', 'web'), 'The operator shares only the contract.'),
    forbid('collector', outInto('operator', 'cli', 'web'), 'The collector shares only the contract.'),
    forbid('web', outInto('collector', 'operator', 'cli'), 'The page imports only contract types.'),
    ...layerRules,
    forbid('collector/metadata', ['**', '!node:*', '!node:*/*', '!./*'], "Only Node's standard library."),
  ],
});
