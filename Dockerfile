FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release && deploy/notices target/third-party

FROM debian:bookworm-slim
# Mail checks its server against the system's roots. Deliveries use those in the binary.
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/hookstep /usr/local/bin/
COPY LICENSE /usr/share/doc/hookstep/
COPY --from=build /source/target/third-party /usr/share/doc/hookstep/third-party
# A new volume takes its owner and mode from this folder.
RUN useradd --uid 10001 --user-group --no-create-home hookstep \
    && install --directory --owner hookstep --group hookstep --mode 700 /var/lib/hookstep
USER 10001:10001
ENV HOOKSTEP_LISTEN=0.0.0.0:8080 HOOKSTEP_DATA_DIR=/var/lib/hookstep
VOLUME /var/lib/hookstep
EXPOSE 8080
ENTRYPOINT ["hookstep"]
CMD ["serve"]
