FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm pack --pack-destination /tmp

FROM node:24-bookworm-slim
# git serves workspaces and code review, and Python serves targets and scorers that are written in it.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git python3 \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /tmp/fairtrial-*.tgz /tmp/
RUN npm install --global /tmp/fairtrial-*.tgz && npm cache clean --force && install -d -o node /suite
USER node
WORKDIR /suite
ENTRYPOINT ["fairtrial"]
CMD ["--help"]
