name: Hushwave
