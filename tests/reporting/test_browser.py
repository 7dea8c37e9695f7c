import shutil

import filmed
import pytest
from filmed import report_run

pytestmark = pytest.mark.browser

TASK = '<img src=x onerror="document.title=1">' + "W" * 60
PLAY_TO_THE_END = """video => new Promise((resolve, reject) => {
    video.scrollIntoView();
    Object.assign(video, {loop: false, playbackRate: 4, onerror: () => reject(video.error.message)});
    video.onended = () => resolve(video.getVideoPlaybackQuality().totalVideoFrames);
    video.play().catch(reject);
    setTimeout(reject, 10000, "the video did not end");
})"""


def test_the_page_alone_fits_a_phone_and_plays_its_videos(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    run, alone = tmp_path / "run", tmp_path / "alone.html"
    report_run(run, filmed.write_run(run, {"base": "011", "dreamavoid": "101"}, TASK), 3600).rename(alone)
    shutil.rmtree(run)

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"]).new_page()
        complaints, fetched = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(alone.as_uri())
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        frames = [video.evaluate(PLAY_TO_THE_END) for video in page.locator("video").all()]
        assert len(frames) == 2 and min(frames) >= filmed.STEPS
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [960, 960]
        assert page.locator("#tasks tbody th").inner_text() == TASK
    assert not complaints and [url for url in fetched if not url.startswith("data:")] == [alone.as_uri()]
