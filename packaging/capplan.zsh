#compdef capplan
# The commands and flags are read from the output of --help, so they always match the installed version.
local -a commands=(plan ${(f)"$($words[1] --help | sed -n 's/^  capplan \([a-z][a-z]*\) .*/\1/p')"})
local command=plan
((CURRENT > 2 && $commands[(Ie)$words[2]])) && command=$words[2]

if [[ $words[CURRENT-1] == --format ]]; then
  compadd markdown json html csv
elif [[ $PREFIX == -* ]]; then
  compadd -- ${(f)"$($words[1] $command --help | grep -oE -- '--[a-z][a-z0-9-]*')"}
elif [[ $command == schema ]]; then
  compadd plan artifact profile keys models writers
elif [[ $command == export ]] && ((CURRENT == 4)); then
  compadd prometheus-rules keda load-test
else
  ((CURRENT == 2)) && compadd -a commands
  _files
fi
