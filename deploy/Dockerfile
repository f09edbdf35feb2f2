# From the repository's root:
#   docker build -f deploy/Dockerfile --target server -t kernseal-server:0.1.0 .
#   docker build -f deploy/Dockerfile --target worker -t kernseal-worker:0.1.0 .

FROM nvidia/cuda:13.0.2-devel-ubuntu24.04 AS build
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends g++ make && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN make wheel

# The same release as the build's image, since the wheel uses the host's C and C++ libraries.
FROM ubuntu:24.04 AS base
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/kernseal \
    && useradd --uid 10001 --no-log-init --home-dir /var/lib/kernseal kernseal \
    && install -d -o kernseal -g kernseal -m 700 /var/lib/kernseal
COPY --from=build /source/build/dist /wheel

FROM base AS server
RUN /opt/kernseal/bin/pip install --no-cache-dir /wheel/kernseal-*.whl
ENV PATH=/opt/kernseal/bin:$PATH XDG_STATE_HOME=/var/lib
USER 10001:10001
ENTRYPOINT ["kernseal"]
CMD ["--help"]

# nvcc needs g++. The container runtime brings the driver, and NVML with `utility`.
FROM base AS worker
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/* \
    && /opt/kernseal/bin/pip install --no-cache-dir "$(ls /wheel/kernseal-*.whl)[cuda,torch]"
ENV PATH=/opt/kernseal/bin:$PATH XDG_STATE_HOME=/var/lib NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
ENTRYPOINT ["kernseal"]
CMD ["--help"]
