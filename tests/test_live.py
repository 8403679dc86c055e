"""The live page in Chromium, with a video file as its camera."""

import http.client
import os
import shutil
import threading
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import cv2
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect, sync_playwright

from keras_gaze import GazeEstimator, Profile
from keras_gaze.tracking.live import LiveServer
from scenes import answering, scene

expect.set_options(30_000)


@contextmanager
def serving(estimator, folder):
    with LiveServer(estimator, folder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def open_page(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")

    def start(url, pictures, scale=1, allow=True):
        frames = (b"FRAME\n" + cv2.cvtColor(p, cv2.COLOR_RGB2YUV_I420).tobytes() for p in pictures)
        (tmp_path / "camera.y4m").write_bytes(
            b"YUV4MPEG2 W640 H360 F10:1 Ip C420\n" + b"".join(frames)
        )
        flags = [
            "--use-fake-device-for-media-stream",
            f"--use-file-for-fake-video-capture={tmp_path}/camera.y4m",
        ]
        flags.append("--use-fake-ui-for-media-stream" + "=deny" * (not allow))
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        size = {"width": round(1500 / scale), "height": round(900 / scale)}
        page = browser.new_page(viewport=size, screen=size, device_scale_factor=scale)
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith((url, "data:")) or problems.append(r.url))
        page.goto(url)
        return page

    problems = []
    with sync_playwright() as playwright:
        yield start
    assert not problems


def screenshot(page, name):
    """To look at: KERAS_GAZE_SCREENSHOTS=folder pytest tests/test_live.py"""
    if folder := os.environ.get("KERAS_GAZE_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def test_from_the_webcam_through_calibration_to_a_point_a_profile_and_a_table(open_page, tmp_path):
    looked_at_px = [500, 300]  # The stand-in network's person follows the page's dot.
    estimator = answering(lambda _: ((-looked_at_px[1] / 30, looked_at_px[0] / 30 - 15), {}))

    def follow(request):
        if target := parse_qs(urlsplit(request.url).query).get("target_px"):
            looked_at_px[:] = map(float, target[0].split(","))

    with serving(estimator, tmp_path / "out") as server:
        page = open_page(server.url, [scene((320, 180, 1))], scale=1.5)
        page.on("request", follow)
        expect(page.locator("#rate")).to_contain_text("frames a second")
        screenshot(page, "webcam")
        page.click("#calibrate")
        expect(page.locator("#target")).to_be_visible()
        screenshot(page, "target")
        expect(page.locator("#saved")).to_contain_text("Calibrated", timeout=90_000)
        looked_at_px[:] = 250, 400
        page.wait_for_timeout(1500)
        box = page.locator("#point").bounding_box()
        assert_allclose(
            [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2], (250, 400), atol=40
        )
        screenshot(page, "heat")
        page.keyboard.press("Escape")
        page.uncheck("#mirror")
        page.wait_for_timeout(700)
        screenshot(page, "saved")
        page.reload()
        expect(page.locator("#saved")).to_contain_text("gaze-2.csv")
        page.close()
    profile, table = (
        Profile.load(tmp_path / "out/profile-1.json"),
        pd.read_csv(tmp_path / "out/gaze-1.csv"),
    )
    assert tuple(profile.screen.size_px) == (1000, 600) and profile.targets_used >= 7
    points_px = table[["screen_x_px", "screen_y_px"]][table["time_s"] > table["time_s"].max() - 1.2]
    assert_allclose(points_px - profile.screen.origin_px, [(250, 400)] * len(points_px), atol=40)


@pytest.mark.parametrize("scale", [1, 1.5, 2])
def test_a_refused_camera_is_explained_and_dots_keep_their_place_at_any_scale(
    open_page, tmp_path, scale
):
    with serving(GazeEstimator(), tmp_path) as server:
        page = open_page(server.url, [scene()], scale, allow=False)
        expect(page.locator("#advice")).to_contain_text("The camera was refused")
        expect(page.locator("#calibrate")).to_be_disabled()
        page.evaluate(
            "import('./stage.js').then(async s => { await s.open(); s.showTarget([.94, .92]) })"
        )
        box = np.array(list(page.locator("#target").bounding_box().values())) * scale
        assert_allclose(box, [1410 - 22.5, 828 - 22.5, 45, 45], atol=1)


def test_a_lost_face_is_explained_and_a_second_tab_takes_over(open_page, tmp_path):
    with serving(GazeEstimator(), tmp_path / "out") as server:
        page = open_page(server.url, [scene((320, 180, 1))] * 10 + [scene()] * 10)
        expect(page.locator("#advice")).to_contain_text("No face is in view")
        expect(page.locator("#advice")).to_be_empty()
        server.answer("/start", {}, b"")
        expect(page.locator("#advice")).to_contain_text("Another tab")
    assert not (tmp_path / "out").exists()


def test_the_followed_face_is_marked_and_a_click_chooses_another(open_page, tmp_path):
    def subject_is(face):
        return lambda reply: any(
            each["face"] == face and each["is_subject"] for each in reply.json().get("faces", [])
        )

    with serving(GazeEstimator(), tmp_path / "out") as server:
        page = open_page(server.url, [scene((150, 180, 1), (480, 180, 0.7))])
        expect(page.locator("#choose")).to_be_visible()
        page.wait_for_event("response", subject_is(0))
        box = page.locator("#preview").bounding_box()
        # The preview is mirrored, so the smaller face is at its left.
        page.mouse.click(box["x"] + box["width"] / 4, box["y"] + box["height"] / 2)
        page.wait_for_event("response", subject_is(1))
        screenshot(page, "chosen")
        page.close()


def test_other_sites_cannot_talk_to_it(tmp_path):
    def status(method, path, **headers):
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request(method, path, headers=headers)
        return connection.getresponse().status

    with serving(GazeEstimator(), tmp_path) as server:
        own = server.url.rstrip("/")
        assert server.server_address[0] == "127.0.0.1"
        assert [status("GET", "/"), status("POST", "/start", Origin=own)] == [200, 200]
        assert (
            status("POST", "/start", Origin="http://example.org") == status("POST", "/start") == 403
        )
        assert status("POST", "/start", Host="example.org", Origin="http://example.org") == 403
        assert status("GET", "/", Host="example.org") == 403
        assert status("GET", "/../server.py") == 404
        assert status("POST", "/frame", Origin=own) == 400
        assert status("POST", "/frame", Origin=own, **{"Content-Length": "99000000"}) == 413
