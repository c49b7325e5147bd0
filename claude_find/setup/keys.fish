# Ctrl-] opens the claude-find picker, and leaves this shell in the folder of the session that was resumed.
# Installed by `claude-find setup`.

status is-interactive; or exit

function claude-find-cd --description 'Run claude-find, then change to the folder of the resumed session'
    set -l temporary /tmp
    test -n "$TMPDIR"; and set temporary $TMPDIR
    set -l file (command mktemp "$temporary/claude-find-XXXXXX"); or return
    # If the agent died of Ctrl-C as this shell's own child, the rest of the function would be skipped.
    env CLAUDE_FIND_CD_FILE=$file sh -c 'trap : INT; claude-find "$@"; exit $?' sh $argv
    set -l code $status
    if read --local --null folder <$file
        cd $folder
    end
    command rm -f -- $file
    return $code
end

# Entered as a command, so that the agent gets the terminal and job control as usual. The line comes back afterwards.
function __claude_find_key
    set -l line (commandline | string collect)
    set -l cursor (commandline --cursor)
    function __claude_find_restore --on-event fish_postexec --inherit-variable line --inherit-variable cursor
        functions --erase __claude_find_restore
        commandline --replace -- "$line"
        commandline --cursor $cursor
    end
    commandline --replace ' claude-find-cd'
    commandline --function execute
end

bind \x1d __claude_find_key
bind --mode insert \x1d __claude_find_key
