# SPDX-License-Identifier: GPL-2.0-or-later
# The devices of the LWP machine.

CONFIG_MICROVM=y
CONFIG_VIRTIO_SERIAL=y
