/* Preloaded, this answers Video4Linux's ioctls for any plain file named videoN, so that FFmpeg's own
   v4l2 input and our ioctls run against the kernel's headers. The file holds the camera's one picture:
   a JPEG, 64x48 pixels of YUYV, or nothing for a metadata node. Controls that are set are printed. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { WIDTH = 64, HEIGHT = 48, BUFFERS = 8, AGE_MS = 40 };
static unsigned frames;

static int answer(unsigned request, void *argument, off_t size) {
  unsigned format = size == WIDTH * HEIGHT * 2 ? V4L2_PIX_FMT_YUYV : V4L2_PIX_FMT_MJPEG;
  struct v4l2_capability *capability = argument;
  struct v4l2_fmtdesc *listed = argument;
  struct v4l2_pix_format *chosen = &((struct v4l2_format *)argument)->fmt.pix;
  struct v4l2_captureparm *timing = &((struct v4l2_streamparm *)argument)->parm.capture;
  struct v4l2_queryctrl *range = argument;
  struct v4l2_control *control = argument;
  struct v4l2_buffer *buffer = argument;
  struct timespec now;
  switch (request) {
  case VIDIOC_QUERYCAP:
    strcpy((char *)capability->card, "Desk <cam>/1");
    capability->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
    return 0;
  case VIDIOC_ENUM_FMT:
    listed->pixelformat = format;
    return size && !listed->index && listed->type == V4L2_BUF_TYPE_VIDEO_CAPTURE ? 0 : EINVAL;
  case VIDIOC_S_FMT:
    printf("asked %.4s %ux%u\n", (char *)&chosen->pixelformat, chosen->width, chosen->height);
    chosen->width = WIDTH, chosen->height = HEIGHT, chosen->pixelformat = format;
    return 0;
  case VIDIOC_S_PARM:
    printf("asked %u/%u s\n", timing->timeperframe.numerator, timing->timeperframe.denominator);
    /* fall through */
  case VIDIOC_G_PARM:
    timing->capability = V4L2_CAP_TIMEPERFRAME;
    timing->timeperframe = (struct v4l2_fract){1, 30};
    return 0;
  case VIDIOC_REQBUFS:
    ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
    return 0;
  case VIDIOC_QUERYBUF:
    buffer->length = size, buffer->m.offset = 0;
    return 0;
  case VIDIOC_DQBUF:
    usleep(33333);
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long stamp = now.tv_sec * 1000000LL + now.tv_nsec / 1000 - AGE_MS * 1000;
    buffer->timestamp = (struct timeval){stamp / 1000000, stamp % 1000000};
    buffer->index = ++frames % BUFFERS, buffer->bytesused = size;
    buffer->flags = frames % 4 ? 0 : V4L2_BUF_FLAG_ERROR;
    printf("stamp %lld\n", stamp);
    return 0;
  case VIDIOC_QUERYCTRL:
    range->minimum = 3, range->maximum = range->id == V4L2_CID_EXPOSURE_ABSOLUTE ? 250 : 6500;
    return range->id == V4L2_CID_GAIN ? EINVAL : 0;
  case VIDIOC_S_CTRL:
#define SAY(name) if (control->id == V4L2_CID_##name) printf("set " #name " %d\n", control->value)
    SAY(EXPOSURE_AUTO); SAY(EXPOSURE_ABSOLUTE); SAY(EXPOSURE_AUTO_PRIORITY); SAY(FOCUS_AUTO);
    SAY(FOCUS_ABSOLUTE); SAY(AUTO_WHITE_BALANCE); SAY(WHITE_BALANCE_TEMPERATURE);
    return 0;
  case VIDIOC_G_INPUT:
    *(int *)argument = 0;
    return 0;
  case VIDIOC_ENUMINPUT: case VIDIOC_QBUF: case VIDIOC_STREAMON: case VIDIOC_STREAMOFF:
    return 0;
  }
  return ENOTTY;
}

int ioctl(int descriptor, unsigned long request, void *argument) {
  char link[64], path[4096] = "";
  struct stat file;
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/video") ||
      fstat(descriptor, &file) || !S_ISREG(file.st_mode) || _IOC_TYPE(request) != 'V')
    return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(descriptor, request, argument);
  errno = file.st_nlink ? answer(request, argument, file.st_size) : ENODEV;
  fflush(stdout);
  return errno ? -1 : 0;
}
