# SPDX-License-Identifier: GPL-2.0-or-later

if host_os == 'linux'
  system_ss.add(when: 'CONFIG_VIRTIO', if_true: files(
    'attributes.c',
    'device.c',
    'files.c',
    'names.c',
    'nodes.c',
  ))
endif
