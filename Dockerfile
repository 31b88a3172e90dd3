FROM node:22-slim AS build
WORKDIR /opt/cupel
COPY package.json package-lock.json ./
# Native packages ship their binaries through npm, so no install script has to run.
RUN npm ci --ignore-scripts
COPY tsconfig.json rolldown.config.js ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts && chmod +x dist/cli/main.js

FROM node:22-slim
# Linux drops a signal that process 1 has no handler for, so `docker stop` and Ctrl-C need an init before Node.js.
RUN apt-get update && apt-get install --yes --no-install-recommends tini && rm -r /var/lib/apt/lists/*
ENV NODE_ENV=production
COPY --from=build /opt/cupel/node_modules /opt/cupel/node_modules
COPY --from=build /opt/cupel/dist /opt/cupel/dist
COPY package.json LICENSE /opt/cupel/
# `cupel init` copies its example from here.
COPY schema /opt/cupel/schema
COPY topologies/customers /opt/cupel/topologies/customers
RUN ln -s /opt/cupel/dist/cli/main.js /usr/local/bin/cupel && install -d -o node -g node /var/lib/cupel

# The user `node`, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
# The default data directory, .cupel, lands on the volume.
WORKDIR /var/lib/cupel
VOLUME /var/lib/cupel
ENTRYPOINT ["tini", "--", "cupel"]
CMD ["--help"]
