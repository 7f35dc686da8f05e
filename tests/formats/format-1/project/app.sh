#!/bin/sh
grep -q "$EXPECTED" "$1"
