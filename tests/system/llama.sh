# shellcheck shell=bash
# Sourced: serves the toy model with llama.cpp on a free port of loopback, and sets url. Needs root to be set.
serve_toy_model() {
  local port
  python3 "${root:?}/examples/measure/toy_model.py" toy.gguf
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  url=http://127.0.0.1:$port
  timeout 1500 llama-server -m toy.gguf --host 127.0.0.1 --port "$port" -t 1 -np 8 -c 32768 --offline >llama.log 2>&1 &
  for _ in $(seq 300); do
    curl -sf --noproxy '*' "$url/health" >/dev/null && return
    sleep 0.1
  done
  tail llama.log >&2
  return 1
}
