# shellcheck shell=bash
# The commands and flags are read from the output of --help, so they always match the installed version.
_capplan() {
  local word=${COMP_WORDS[COMP_CWORD]} command=plan commands words=''
  commands="plan $("$1" --help | sed -n 's/^  capplan \([a-z][a-z]*\) .*/\1/p' | tr '\n' ' ')"
  [[ $COMP_CWORD -gt 1 && " $commands" == *" ${COMP_WORDS[1]} "* ]] && command=${COMP_WORDS[1]}
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == --format ]]; then
    words='markdown json html csv'
  elif [[ $word == -* ]]; then
    words=$("$1" "$command" --help | grep -oE -- '--[a-z][a-z0-9-]*')
  elif [[ $COMP_CWORD -eq 1 ]]; then
    words="$commands $(compgen -f -- "$word" | grep -E '^[[:alnum:]_./-]+\.ya?ml$')"
  elif [[ $command == schema ]]; then
    words='plan artifact profile keys models writers'
  elif [[ $command == export && $COMP_CWORD -eq 3 ]]; then
    words='prometheus-rules keda load-test'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _capplan capplan
