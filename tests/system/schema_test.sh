#!/usr/bin/env bash
# An independent validator accepts the project's plans, artifacts and profiles of every format. It rejects a misspelt
# key, and an artifact that lacks a field which capplan reads back.
# shellcheck source=tests/system/common.sh
source "$(dirname "$0")/common.sh"
python=/usr/bin/python3
need $python -c 'import jsonschema, yaml'

as_json() { $python -c 'import json, sys, yaml; yaml.SafeLoader.add_constructor("tag:yaml.org,2002:timestamp", yaml.SafeLoader.construct_yaml_str)
json.dump(yaml.safe_load(sys.stdin), sys.stdout)' >instance.json; }
valid() { $python -W ignore -m jsonschema -i "$2" "$build/$1.schema.json"; }

capplan init >starter.yaml
for plan in "$root"/plans/*.yaml "$root"/tests/fixtures/format-*/*.yaml starter.yaml; do
  as_json <"$plan"
  valid plan instance.json || fail "$plan"
done
for artifact in "$root"/plans/*.json "$root"/tests/fixtures/format-1/{chat,everything}.json \
  "$root"/tests/fixtures/format-1.1/{contracts,measured}.json; do
  valid artifact "$artifact" || fail "$artifact"
done
capplan profile "$root/examples/from-files/requests.csv.gz" -o profile.json >/dev/null 2>&1
for profile in profile.json "$root"/tests/fixtures/format-*/profile.json; do valid profile "$profile" || fail "$profile"; done
as_json <<<'{accept: {short-log: a pilot}, pools: {a: {fails_over_to: {b: 60%, c: 40%}}}}'
valid plan instance.json || fail "a key whose last part is a name is refused"
as_json <<<'pools: {a: {factors: {forcast_error: 15%}}}'
exits 1 forcast_error valid plan instance.json
$python -c 'import json, sys; artifact = json.load(sys.stdin); del artifact["pools"][0]["sizing"]["replicas"]
json.dump(artifact, sys.stdout)' <"$root/plans/chat.json" >instance.json
exits 1 "'replicas' is a required" valid artifact instance.json
