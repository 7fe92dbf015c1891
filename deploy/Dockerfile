# From the repository's root:  docker build -f deploy/Dockerfile -t toolcell:1.0.0 .

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN rustup target add wasm32-wasip2 \
 && cargo build --locked --release -p toolcell-cli \
 && cargo build --locked --profile guest --target wasm32-wasip2 -p example-calculator -p example-memory

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/toolcell /usr/local/bin/
COPY --from=build /src/target/wasm32-wasip2/guest/*.wasm /tools/
ENV TOOLCELL_CACHE_DIR=/tmp/toolcell
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["toolcell", "--tools=/tools", "--config=/etc/toolcell/toolcell.toml"]
CMD ["serve", "--http=0.0.0.0:8080"]
