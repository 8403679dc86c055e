"""A face renderer on the ICT-FaceKit head.

Everything is in the head's own frame, in millimetres: x toward the person's left, y up, z out of
the face. Only `shot.py` knows the camera's frame. Colours are linear RGB.
"""
