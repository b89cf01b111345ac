name: leap
model: ../models/leap.xml
scene: ../models/leap_stand.xml
home: {
  if_mcp: 0.8, if_pip: 0.8, if_dip: 0.8,
  mf_mcp: 0.8, mf_pip: 0.8, mf_dip: 0.8,
  rf_mcp: 0.8, rf_pip: 0.8, rf_dip: 0.8,
  th_cmc: 0.8, th_axl: 0.8, th_mcp: 0.8,
}
devices:
  hand:
    kind: hand
    joints: [  # servo IDs 0 to 15
      if_rot, if_mcp, if_pip, if_dip,
      mf_rot, mf_mcp, mf_pip, mf_dip,
      rf_rot, rf_mcp, rf_pip, rf_dip,
      th_cmc, th_axl, th_mcp, th_ipl,
    ]
    rate: 60
    hardware:
      driver: dynamixel
      baud: 4000000
      servos:  # the Lite hand has XL330s, and the full one XC330s
        if_rot: {id: 0, zero: 2048, current: &amperes {XL330-M288: 0.35, XC330-M288: 0.55}, pid: [450, 0, 150], model: XC330-M288}
        if_mcp: {id: 1, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        if_pip: {id: 2, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        if_dip: {id: 3, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        mf_rot: {id: 4, zero: 2048, current: *amperes, pid: [450, 0, 150], model: XC330-M288}
        mf_mcp: {id: 5, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        mf_pip: {id: 6, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        mf_dip: {id: 7, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        rf_rot: {id: 8, zero: 2048, current: *amperes, pid: [450, 0, 150], model: XC330-M288}
        rf_mcp: {id: 9, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        rf_pip: {id: 10, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        rf_dip: {id: 11, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        th_cmc: {id: 12, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        th_axl: {id: 13, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        th_mcp: {id: 14, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
        th_ipl: {id: 15, zero: 2048, current: *amperes, pid: [600, 0, 200], model: XC330-M288}
