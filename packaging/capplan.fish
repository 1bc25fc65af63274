# The commands and flags are read from the output of --help, so they always match the installed version.
function __capplan_commands
    echo plan
    capplan --help | string replace -rf '^  capplan ([a-z]+) .*' '$1'
end

function __capplan_flags
    set -l command (commandline -opc)[2]
    contains -- "$command" (__capplan_commands); or set command plan
    capplan $command --help | string match -ra -- '--[a-z][a-z0-9-]*'
end

complete -c capplan -n 'test (count (commandline -opc)) -eq 1' -a '(__capplan_commands)'
complete -c capplan -n 'string match -q -- "-*" (commandline -ct)' -a '(__capplan_flags)'
complete -c capplan -l format -x -a 'markdown json html csv'
complete -c capplan -n '__fish_seen_subcommand_from schema' -x -a 'plan artifact profile keys models writers'
complete -c capplan -n '__fish_seen_subcommand_from export' -a 'prometheus-rules keda load-test'
