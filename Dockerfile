# docker build -t stationdb .
# It can stand in for the `cassandra` image in tests: the same port and ready lines, and cqlsh.

FROM debian:bookworm-slim AS build
WORKDIR /source
COPY . .
RUN scripts/install-packages make && make deb
RUN python3 -m venv /opt/cqlsh && \
    /opt/cqlsh/bin/pip install --no-cache-dir --constraint scripts/requirements-test.txt cqlsh

FROM debian:bookworm-slim
COPY --from=build /source/build/stationdb_*.deb /tmp/
COPY --from=build /opt/cqlsh /opt/cqlsh
# The user has a fixed number, so that a volume outlasts the image, and a home for cqlsh.
RUN useradd --system --uid 999 --user-group --create-home stationdb && \
    apt-get update && \
    apt-get install --yes --no-install-recommends python3 /tmp/stationdb_*.deb && \
    rm -rf /tmp/stationdb_*.deb /var/lib/apt/lists/* && \
    ln -s /opt/cqlsh/bin/cqlsh /usr/local/bin/cqlsh && \
    install -d -o stationdb -g stationdb /var/lib/stationdb

ENV STATIONDB_DATA=/var/lib/stationdb
ENV STATIONDB_LISTEN=0.0.0.0
# Like Cassandra's image, it asks for no login, unless STATIONDB_USERS names a file.
ENV STATIONDB_ALLOW_ANONYMOUS=true
USER 999
VOLUME /var/lib/stationdb
EXPOSE 9042
ENTRYPOINT ["stationdb"]
CMD ["serve"]
