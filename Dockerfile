# docker build -t stationdb .
# It can stand in for the `cassandra` image in tests: the same port and ready lines, and cqlsh.
# `make dist` builds the last stage of this file too, from what the same make target gives.

FROM debian:bookworm-slim AS build
WORKDIR /source
COPY . .
RUN scripts/install-packages make && make image-files

FROM scratch AS files
COPY --from=build /source/build/image-files /

FROM scratch
COPY --from=files /system /
COPY --from=files /program /usr/local
COPY --from=files --chown=999:999 /data /var/lib/stationdb

ENV PATH=/usr/local/bin:/usr/bin:/bin
ENV LANG=C.UTF-8
ENV STATIONDB_DATA=/var/lib/stationdb
ENV STATIONDB_LISTEN=0.0.0.0
# Like Cassandra's image, it asks for no login, unless STATIONDB_USERS names a file.
ENV STATIONDB_ALLOW_ANONYMOUS=true
VOLUME /var/lib/stationdb
EXPOSE 9042
ENTRYPOINT ["/usr/local/bin/entrypoint"]
CMD ["serve"]
