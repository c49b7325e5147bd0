# Ctrl-] opens the claude-find picker, and leaves this shell in the folder of the session that was resumed.
# Installed by `claude-find setup`.

claude-find-cd() {
  local file folder code
  file=$(command mktemp "${TMPDIR:-/tmp}/claude-find-XXXXXX") || return
  # If the agent died of Ctrl-C as this shell's own child, the rest of the function would be skipped.
  (trap : INT; CLAUDE_FIND_CD_FILE=$file command claude-find "$@"; exit $?)
  code=$?
  if IFS= read -r -d '' folder < "$file"; then builtin cd -- "$folder"; fi
  command rm -f -- "$file"
  return "$code"
}

# Entered as a command, so that the agent gets the terminal and job control as usual. The line comes back afterwards.
claude-find-widget() {
  zle .push-line
  BUFFER=' claude-find-cd'
  zle .accept-line
}

zle -N claude-find-widget
bindkey -M emacs '^]' claude-find-widget
bindkey -M viins '^]' claude-find-widget
bindkey -M vicmd '^]' claude-find-widget
