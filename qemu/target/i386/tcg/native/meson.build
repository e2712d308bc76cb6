# SPDX-License-Identifier: GPL-2.0-or-later

i386_system_ss.add(when: 'CONFIG_TCG', if_true: files(
  'assemble.c',
  'block.c',
  'callout.S',
  'chain.c',
  'decode.c',
  'groups.c',
  'opcodes-general.c',
  'opcodes-vector.c',
  'paths.c',
  'rewrite.c',
  'run.c',
  'tlb.c',
))
