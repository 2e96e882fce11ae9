#!/bin/sh
expect() {
  got=$(sh slug.sh "$1")
  [ "$got" = "$2" ] || { echo "slug of '$1': wanted '$2', got '$got'"; exit 1; }
}
expect 'good night' good-night
expect 'Good Night' good-night
echo '2 passed'
