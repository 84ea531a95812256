import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDir } from './scratch.ts';

/** A certificate authority, made with `openssl`, that issues certificates for 127.0.0.1. */
export function createAuthority() {
  const dir = scratchDir('certificates');
  const openssl = (command: string) => execFileSync('openssl', command.split(' '), { cwd: dir, stdio: 'pipe' });
  const newKey = (name: string) => openssl(`ecparam -name prime256v1 -genkey -noout -out ${name}.key`);
  newKey('ca');
  writeFileSync(join(dir, 'ca.cnf'), '[req]\ndistinguished_name=dn\n[dn]\n[ca]\nbasicConstraints=critical,CA:TRUE\n');
  writeFileSync(join(dir, 'leaf.cnf'), 'subjectAltName=IP:127.0.0.1,DNS:localhost\n');
  openssl('req -x509 -new -sha256 -key ca.key -subj /CN=authority -days 2 -config ca.cnf -extensions ca -out ca.crt');

  return {
    ca_file: join(dir, 'ca.crt'),
    ca: readFileSync(join(dir, 'ca.crt')),
    issue(name: string) {
      newKey(name);
      openssl(`req -new -key ${name}.key -subj /CN=${name} -config ca.cnf -out ${name}.csr`);
      openssl(
        `x509 -req -sha256 -in ${name}.csr -CA ca.crt -CAkey ca.key -CAcreateserial -days 2 -extfile leaf.cnf -out ${name}.crt`,
      );
      const files = { cert_file: join(dir, `${name}.crt`), key_file: join(dir, `${name}.key`) };
      return { files, cert: readFileSync(files.cert_file), key: readFileSync(files.key_file) };
    },
  };
}
