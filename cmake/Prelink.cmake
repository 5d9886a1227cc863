# Run when installing. Writes the archive `output`, whose one object is the
# archive `input` with what it uses of `archives`, MLIR's. All of MLIR's symbols
# become local, so a user needs no MLIR, and may link another version of it.
# `tools` is the folder of LLVM's programs.
function(mxref_prelink output input archives tools linker)
  set(scratch ${output}.parts)
  file(REMOVE_RECURSE ${scratch})
  file(MAKE_DIRECTORY ${scratch})
  set(object ${scratch}/interpreter.o)

  execute_process(COMMAND ${tools}/llvm-nm --defined-only --extern-only ${input}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " [BDRT] _ZNK?5mxref[^\n]*" roots "${symbols}")
  list(TRANSFORM roots REPLACE "^ . " "--undefined=")
  list(JOIN roots "\n" roots)
  file(WRITE ${scratch}/roots "${roots}")

  # Section groups are dissolved. Otherwise the user's linker could drop ours
  # for one of the same name, and leave our local symbols dangling.
  execute_process(
    COMMAND ${linker} --relocatable --force-group-allocation --gc-sections
      @${scratch}/roots -o ${object} --whole-archive ${input} --no-whole-archive
      --start-group ${archives} --end-group
    COMMAND_ERROR_IS_FATAL ANY)
  # What stays global is weak, since inline functions have lost their groups.
  execute_process(
    COMMAND ${tools}/llvm-objcopy --wildcard --keep-global-symbol=*5mxref* --weaken
      --remove-section=.llvm_addrsig --strip-unneeded ${object}
    COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${tools}/llvm-ar rcsD ${scratch}/archive ${object}
    COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${scratch}/archive ${output})
  file(REMOVE_RECURSE ${scratch})
endfunction()
