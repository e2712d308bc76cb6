# SPDX-License-Identifier: GPL-2.0-or-later

i386_system_ss.add(when: 'CONFIG_TCG', if_true: files(
  'chance.c',
  'cpu.c',
  'events.c',
  'filter.c',
  'insns.c',
  'memory.c',
  'meter.c',
  'parts.c',
  'pmu.c',
  'registers.c',
  'ring.c',
  'session.c',
  'timing.c',
  'xsave.c',
))
