"""Somebody else's camera node, with ROS's own defaults: python ros_camera.py [reliable]"""

import array
import sys

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

rclpy.init(args=[])
node = rclpy.create_node("camera")
qos = 10 if "reliable" in sys.argv else qos_profile_sensor_data
publisher = node.create_publisher(Image, "/camera/image_raw", qos)
image = Image(height=480, width=640, step=3 * 640, encoding="rgb8")
image.data = array.array("B", [10, 120, 250] * 480 * 640)


def publish():
    image.header.stamp = node.get_clock().now().to_msg()
    publisher.publish(image)


node.create_timer(0.1, publish)
rclpy.spin(node)
