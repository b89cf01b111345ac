# For a computer with two cores and no GPU, which can't also draw three full images in real time.
extends: aloha
devices:
  left_wrist: {size: [160, 120], rate: 10}
  right_wrist: {size: [160, 120], rate: 10}
  top: {size: [160, 120], rate: 10}
