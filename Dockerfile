ARG BUILDER=golang:1.26
FROM ${BUILDER} AS build
# Working here leaves the empty folder that becomes the volume.
WORKDIR /out/data
COPY go.mod go.sum /src/
RUN go -C /src mod download
COPY . /src
ARG VERSION
RUN CGO_ENABLED=0 go -C /src build -trimpath -ldflags="-s -w -X main.version=${VERSION}" -o /out/regretd .

FROM scratch
# The certificates let PostgreSQL be verified over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/regretd /regretd
COPY --from=build /src/server/licenses/notices.txt /licenses/notices.txt
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV REGRETD_LISTEN=:8080 REGRETD_DATA=/data TMPDIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s CMD ["/regretd", "healthcheck"]
ENTRYPOINT ["/regretd"]
