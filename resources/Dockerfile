# Build from the top of the repository:
#   docker build -f resources/Dockerfile -t benthos-jms .
#   docker build -f resources/Dockerfile -t benthos-jms:jre --target jre .
# Both images run /etc/benthos-jms/config.yaml as a user with no privileges.

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir -p /empty && mkdir -m 1777 /empty/tmp

# This one is for configs with a `java` block. Mount the vendor's jars, or copy them in with an image of your own.
FROM eclipse-temurin:21-jre AS jre
COPY --from=build /src/bin/benthos-jms /usr/local/bin/
USER 65532:65532
WORKDIR /tmp
ENV HOME=/tmp HTTP_ADDRESS=0.0.0.0:4195
EXPOSE 4195
ENTRYPOINT ["/usr/local/bin/benthos-jms"]
CMD ["run", "/etc/benthos-jms/config.yaml"]

# The last stage is the default. It has the binary, the public roots of TLS and the time zones.
FROM scratch AS static
COPY --from=build /empty/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/share/zoneinfo/ /usr/share/zoneinfo/
COPY --from=build /src/bin/benthos-jms /usr/local/bin/
USER 65532:65532
WORKDIR /tmp
ENV HOME=/tmp HTTP_ADDRESS=0.0.0.0:4195
EXPOSE 4195
ENTRYPOINT ["/usr/local/bin/benthos-jms"]
CMD ["run", "/etc/benthos-jms/config.yaml"]
