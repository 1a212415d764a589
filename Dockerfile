FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo xtask static /kubectl-leftovers

FROM scratch
# For a notification webhook. The API server's own certificate comes with the Pod.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /kubectl-leftovers /
USER 65532:65532
ENTRYPOINT ["/kubectl-leftovers"]
CMD ["controller"]
