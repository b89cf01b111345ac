image_width: 640
image_height: 480
camera_name: wrist
distortion_model: plumb_bob
camera_matrix:
  rows: 3
  cols: 3
  data: [610.5, 0.0, 320.5, 0.0, 611.25, 239.5, 0.0, 0.0, 1.0]
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.05, -0.1, 0.0, 0.0, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [610.5, 0.0, 320.5, 0.0, 0.0, 611.25, 239.5, 0.0, 0.0, 0.0, 1.0, 0.0]
