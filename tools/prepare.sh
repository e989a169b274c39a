#!/bin/sh
# Builds a fresh clone, which is what an install from a git URL starts from.
[ -d dist ] && exit 0
[ -e node_modules/.bin/nest ] && exec npm run -s build
cat >&2 <<'MESSAGE'
Drover cannot be built here: its development dependencies are missing. npm leaves them out of a global install from
a git URL, so take two steps: npm pack GIT-URL && npm install --global ./drover-fleet-*.tgz
MESSAGE
exit 1
