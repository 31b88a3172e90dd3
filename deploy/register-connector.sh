#!/bin/sh
# Usage: register-connector.sh CONNECT_URL SETTINGS_FILE
# Puts the connector, and waits for its topics, so that its snapshot precedes any change that you make.
set -eu

connector="$1/connectors/shop"
settings="$2"

put_connector() {
  curl --fail --silent --show-error --output /dev/null --request PUT \
    --header 'Content-Type: application/json' --data "@$settings" "$connector/config"
}

has_topic() {
  curl --fail --silent "$connector/topics" | grep -q "\.public\.$1\""
}

retry() {
  tries=180
  # Connect refuses while it starts, so only the last error is shown.
  until error=$("$@" 2>&1); do
    tries=$((tries - 1))
    if [ "$tries" -eq 0 ]; then
      echo "Gave up on $*. $error" >&2
      echo "See the log of Connect. The connector's status:" >&2
      curl --silent "$connector/status" >&2 || true
      exit 1
    fi
    sleep 1
  done
}

retry put_connector
retry has_topic customers
retry has_topic orders
