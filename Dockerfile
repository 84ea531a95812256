FROM node:26-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . ./
RUN npm run prepare && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

# Nothing is written outside data_dir and /tmp, so the root file system can be read-only.
FROM node:26-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /src/package.json /src/LICENSE ./
COPY --from=build /src/node_modules ./node_modules
COPY --from=build /src/dist ./dist
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 4310 4317 4318 4319
ENTRYPOINT ["node", "/app/dist/cli/metricmeta.js"]
CMD ["--help"]
