# From the repository's root:
#   docker build -f deploy/Dockerfile --target server -t kernseal-server:0.1.0 .
#   docker build -f deploy/Dockerfile --target worker -t kernseal-worker:0.1.0 .

FROM nvidia/cuda:13.0.2-devel-ubuntu24.04 AS toolkit
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends g++ make && rm -rf /var/lib/apt/lists/*

FROM toolkit AS build
WORKDIR /source
COPY . .
RUN make bundle && tar -xzf build/kernseal.tar.gz -C /opt && chmod -R a+rX /opt/kernseal

# The same release as the toolkit's image, since the bundle uses the host's C and C++ libraries.
FROM ubuntu:24.04 AS server
COPY --from=build /opt/kernseal /opt/kernseal
RUN useradd --uid 10001 --no-log-init --home-dir /var/lib/kernseal kernseal \
    && install -d -o kernseal -g kernseal -m 700 /var/lib/kernseal
ENV PATH=/opt/kernseal/bin:$PATH XDG_STATE_HOME=/var/lib
USER 10001:10001
ENTRYPOINT ["kernseal"]
CMD ["--help"]

FROM toolkit AS worker
COPY --from=build /opt/kernseal /opt/kernseal
RUN useradd --uid 10001 --no-log-init --home-dir /var/lib/kernseal kernseal \
    && install -d -o kernseal -g kernseal -m 700 /var/lib/kernseal
ENV PATH=/opt/kernseal/bin:$PATH XDG_STATE_HOME=/var/lib
USER 10001:10001
ENTRYPOINT ["kernseal"]
CMD ["--help"]
