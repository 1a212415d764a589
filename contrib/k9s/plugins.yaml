# Two keys for k9s, on whatever object is selected. Copy this file to ~/.config/k9s/plugins/leftovers.yaml.
# k9s's values reach the script as arguments, so an object's name is never run as a command.
plugins:
  leftovers-explain:
    shortCut: Shift-E
    description: Explain leftover
    scopes: [all]
    command: sh
    background: false
    args:
      - -c
      - &script >-
        a=$1 k=$2${3:+.$3} o=$4 n=${5#-} c=$6;
        kubectl leftovers "$a" "$k/$o" ${n:+"--namespace=$n"} "--context=$c";
        printf 'Press Enter to go back.'; read -r _
      - sh
      - explain
      - $RESOURCE_NAME
      - $RESOURCE_GROUP
      - $NAME
      - $NAMESPACE
      - $CONTEXT
  leftovers-unstick:
    shortCut: Shift-U
    description: Unstick
    scopes: [all]
    command: sh
    background: false
    # k9s hides it in read-only mode. unstick shows its plan and asks.
    dangerous: true
    args: [-c, *script, sh, unstick, $RESOURCE_NAME, $RESOURCE_GROUP, $NAME, $NAMESPACE, $CONTEXT]
