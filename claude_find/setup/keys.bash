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

# The key is a macro that enters the command: `bind -x` would leave the terminal in readline's mode, and in bash 3.2
# cannot reach the line. Each step gets a key sequence of its own, so that the person's bindings do not matter.
__claude_find_bind() {
  local key='\C-x\C-_'
  bind -m "$1" "\"${key}b\": backward-char"
  bind -m "$1" "\"${key}k\": kill-line"
  bind -m "$1" "\"${key}u\": unix-line-discard"
  bind -m "$1" "\"${key}a\": accept-line"
  bind -m "$1" "\"${key}y\": yank"
  bind -m "$1" "\"${key}p\": yank-pop"
  bind -m "$1" "\"${key}h\": backward-delete-char"
  bind -m "$1" "\"${key}d\": delete-char"
  bind -m "$1" "\"${key}m\": set-mark"
  bind -m "$1" "\"${key}x\": exchange-point-and-mark"
  # Each side of the cursor is killed with a space added, since an empty kill is not saved.
  local save=" ${key}b${key}k ${key}u"
  local restore="${key}y${key}h${key}m${key}y${key}p${key}x${key}d"
  bind -m "$1" "\"\\C-]\": \"$save claude-find-cd${key}a$restore\""
}

if [[ -o emacs || -o vi ]]; then
  __claude_find_bind emacs
  __claude_find_bind vi-insert
  bind -m vi-command '"\C-]": "a\C-]"'
fi
unset -f __claude_find_bind
