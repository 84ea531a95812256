#!/usr/bin/env bash
# Makes .tools/bin/kafka-java: Java, with Apache Kafka's broker and tools on its class path.
# conda-forge has no broker, so Maven fetches Apache's own jars into the cache folder that checkouts share.
set -euo pipefail

version=4.4.0
root="$(cd "$(dirname "$0")/.." && pwd)"
links="$root/.tools/bin"
prefix="${METRICMETA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/metricmeta}/kafka-$version"

"$root/scripts/tools.sh" java

if [ ! -d "$prefix/libs" ]; then
  "$root/scripts/tools.sh" mvn
  echo "Fetching Kafka $version with Maven into $prefix" >&2
  mkdir -p "$prefix"
  work=$(mktemp -d "$prefix/fetch.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cat >"$work/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>metricmeta</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>$version</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
POM
  PATH="$links:$PATH" mvn --quiet --batch-mode --file "$work/pom.xml" -DincludeScope=runtime -DoutputDirectory=libs \
    org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies >&2
  mv "$work/libs" "$prefix/libs"
fi

printf '#!/usr/bin/env bash\nexec %q -cp %q "$@"\n' "$links/java" "$prefix/libs/*" >"$links/kafka-java"
chmod +x "$links/kafka-java"
